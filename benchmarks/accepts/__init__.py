"""Does accepting a suggestion leave a stray, missing or misplaced closer?"""
