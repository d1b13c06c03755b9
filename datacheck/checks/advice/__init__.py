"""What checks share in saying where a fault lies, in drawing it, and in writing its fix."""
