"""Skills: learned from recorded runs, tested before they are published, and withdrawn if they hurt."""
