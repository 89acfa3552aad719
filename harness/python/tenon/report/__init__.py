"""Turns result CSV files into a text summary, figures and an HTML page.

results -> cases -> sweeps, ranking, comparison -> summary, figures -> page
"""
