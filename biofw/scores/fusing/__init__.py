"""What lies behind `biofw fuse`: several systems' score files made into one.

`systems` reads each file, `joining` lines up their rows, `overlap` keeps the development trials
apart from the evaluation's, `weights` learns, and `writing` writes. Start at `fusion`.
"""
