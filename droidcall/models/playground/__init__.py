"""`droidcall play`: a page on which to try a model, and to label real requests for it."""
