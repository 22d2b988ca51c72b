"""Gradient boosting (Friedman 2001): each small tree corrects the errors of all the trees before it.

Read `rounds` first: it is the loop. In each round, `losses` gives every row's gradient, `sampling` draws rows
and columns, and `tree` grows a tree on them, from the sums that `histograms` gathers and the best cuts that
`cuts` finds in them.

Around that loop, `binning` and `categories` turn the table into bytes, `sequence` runs rounds until held-out
rows stop improving, `assembling` makes a member of the trees, and `bagging` grows several such members.
"""
