"""From measured values to what models take."""
