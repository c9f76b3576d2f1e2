"""How common is it really, given an imperfect test?"""
