"""Folders of image files, as data sets and cameras leave them."""
