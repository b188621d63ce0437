"""A simulated camera that feeds the real node. The node itself uses none of this."""
