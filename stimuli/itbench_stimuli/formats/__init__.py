"""File formats that recordings and models' saved responses share."""
