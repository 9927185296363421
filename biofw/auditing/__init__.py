"""Find the trials whose labels the scores speak against.

`overlap` is the rule for one method, `findings` joins the methods and ranks what is left, and
`of_results` and `of_files` read the two kinds of input.
"""
