"""Speed against peers, and how often the intervals hold."""
