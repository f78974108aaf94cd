"""PLS, PLS-DA and OPLS, judged on held-out samples."""
