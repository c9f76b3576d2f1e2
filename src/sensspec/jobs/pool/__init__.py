"""What do these studies say together?"""
