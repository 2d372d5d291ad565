"""What may make a study's conclusions wrong, and what to do about it.

`review` reads the structure and the plan. A sound study gets no advice.
"""
