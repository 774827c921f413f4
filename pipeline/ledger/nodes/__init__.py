"""Several nodes, each the home of some stores."""
