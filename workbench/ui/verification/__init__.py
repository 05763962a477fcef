"""What Verify and the check while editing have found. The panels of several features show it and act on it."""
