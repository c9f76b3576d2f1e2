"""Which cases does it get wrong, and where?"""
