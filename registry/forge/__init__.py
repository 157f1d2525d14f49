"""Pull request reviews on GitHub and Gitea. No other package uses the network."""
