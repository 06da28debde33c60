"""One module or package for each producer. Only the registry imports them."""
