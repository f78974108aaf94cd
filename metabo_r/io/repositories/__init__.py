"""Public studies by accession, from MetaboLights and the Metabolomics Workbench."""
