"""The files of a bag, as bytes: read however they were left, and written so that they survive."""
