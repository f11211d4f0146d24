"""Going to the window, tab and pane in which a process runs, and asking whether the user is looking at it.

It runs in a helper: Xlib and AppKit would stay in the tray's memory, psutil lists terminal devices only once in a
process, and Windows allows each process one console.
"""
