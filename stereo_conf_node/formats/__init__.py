"""Images, clouds and calibrations as files hold them."""
