"""Can its probabilities be trusted, and does acting on them help?"""
