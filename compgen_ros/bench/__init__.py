"""Speed measurements for `compgen-ros bench`."""
