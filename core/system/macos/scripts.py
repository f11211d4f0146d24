"""Every AppleScript that we run. Text reaches one only through `argv`, never as part of its source.

Each variable has two words in its name, so that it is neither a reserved word nor a term of the application.
"""

TERMINAL, ITERM, GHOSTTY = "com.apple.Terminal", "com.googlecode.iterm2", "com.mitchellh.ghostty"

NOTIFY = "display notification (item 2 of argv) with title (item 1 of argv)"

ALERT = """
activate
display alert (item 1 of argv) message (item 2 of argv) giving up after 60
"""

OPEN_IN_TERMINAL = f"""
set commandLine to "exec " & (item 1 of argv)
tell application id "{TERMINAL}"
    do script commandLine
    activate
end tell
"""

OPEN_IN_ITERM = f"""
set commandLine to item 1 of argv
tell application id "{ITERM}"
    create window with default profile command commandLine
    activate
end tell
"""

# It runs the command with `exec -l`, and with a dash before its name Python would lose its environment.
OPEN_IN_GHOSTTY = f"""
set commandLine to "/usr/bin/env " & (item 1 of argv)
tell application id "{GHOSTTY}"
    set newSettings to new surface configuration
    set command of newSettings to commandLine
    new window with configuration newSettings
    activate
end tell
"""

SELECT_IN_TERMINAL = f"""
set wantedTty to item 1 of argv
tell application id "{TERMINAL}"
    repeat with windowId in (get id of every window)
        try
            repeat with eachTab in tabs of window id windowId
                if tty of eachTab is wantedTty then
                    set selected of eachTab to true
                    set miniaturized of window id windowId to false
                    set index of window id windowId to 1
                    activate
                    return (tty of selected tab of front window) is wantedTty
                end if
            end repeat
        end try
    end repeat
end tell
return false
"""

IS_CURRENT_IN_TERMINAL = f"""
set wantedTty to item 1 of argv
tell application id "{TERMINAL}"
    return (tty of selected tab of front window) is wantedTty
end tell
"""

SELECT_IN_ITERM = f"""
set wantedTty to item 1 of argv
tell application id "{ITERM}"
    repeat with eachWindow in windows
        repeat with eachTab in tabs of eachWindow
            repeat with eachSession in sessions of eachTab
                if tty of eachSession is wantedTty then
                    select eachSession
                    select eachTab
                    select eachWindow
                    activate
                    return true
                end if
            end repeat
        end repeat
    end repeat
end tell
return false
"""

IS_CURRENT_IN_ITERM = f"""
set wantedTty to item 1 of argv
tell application id "{ITERM}"
    return (tty of current session of current tab of current window) is wantedTty
end tell
"""

# Ghostty 1.3 does not tell a terminal's device, so there it must be the only one with its folder and title.
SELECT_IN_GHOSTTY = f"""
set wantedTty to item 1 of argv
set wantedFolder to item 2 of argv
set wantedTitle to item 3 of argv
tell application id "{GHOSTTY}"
    try
        set foundOnes to every terminal whose tty is wantedTty
    on error
        set foundOnes to every terminal whose working directory is wantedFolder
        if (count of foundOnes) > 1 and wantedTitle is not "" then
            set foundOnes to every terminal whose working directory is wantedFolder and name contains wantedTitle
        end if
    end try
    if (count of foundOnes) is not 1 then return false
    set foundId to id of (item 1 of foundOnes)
    repeat with eachWindow in windows
        if (id of every terminal of eachWindow) contains foundId then activate window eachWindow
    end repeat
    focus (item 1 of foundOnes)
    activate
end tell
return true
"""

IS_CURRENT_IN_GHOSTTY = f"""
set wantedTty to item 1 of argv
set wantedFolder to item 2 of argv
tell application id "{GHOSTTY}"
    set currentOne to focused terminal of selected tab of front window
    try
        return (tty of currentOne) is wantedTty
    end try
    if (working directory of currentOne) is not wantedFolder then return false
    if (count of (every terminal whose working directory is wantedFolder)) is 1 then return true
end tell
return "unknown"
"""
