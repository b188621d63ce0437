"""How the two cameras stand to each other: as calibrated, and as the images show."""
