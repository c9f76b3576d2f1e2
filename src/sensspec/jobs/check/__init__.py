"""May it ship?"""
