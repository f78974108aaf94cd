"""Every workflow on one study."""
