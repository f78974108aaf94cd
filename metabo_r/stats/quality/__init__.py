"""Is the measurement sound?"""
