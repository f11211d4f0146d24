; The Windows installer: for one user, with no need for an administrator. build.py gives VERSION, DIST and WORK.
Target amd64-unicode
!include LogicLib.nsh

!define NAME "OpenCode Tray"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\opencode-tray"

Name "${NAME}"
OutFile "${DIST}/opencode-tray-${VERSION}-setup.exe"
Icon "${WORK}/icon.ico"
InstallDir "$LOCALAPPDATA\Programs\${NAME}"
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma

Page directory
Page instfiles
UninstPage uninstConfirm
UninstPage instfiles

; A running program cannot be opened for writing. We ask rather than end it: it may be serving an agent.
!macro WaitUntilClosed PROGRAM
  ${DoWhile} ${FileExists} "$INSTDIR\${PROGRAM}"
    ClearErrors
    FileOpen $0 "$INSTDIR\${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    MessageBox MB_RETRYCANCEL "${NAME} is running. Quit it from its menu and end its teammates, then retry." /SD IDCANCEL IDRETRY +2
    Abort
  ${Loop}
!macroend

; By name, since the user may have installed into a folder that holds other things.
!macro RemoveProgram
  !insertmacro WaitUntilClosed "opencode-tray.exe"
  !insertmacro WaitUntilClosed "opencode-trayw.exe"
  ${If} ${FileExists} "$INSTDIR\opencode-tray.exe"
    RMDir /r "$INSTDIR\_internal"
    Delete "$INSTDIR\opencode-tray.exe"
    Delete "$INSTDIR\opencode-trayw.exe"
    Delete "$INSTDIR\LICENSE"
  ${EndIf}
!macroend

Section
  !insertmacro RemoveProgram
  SetOutPath "$INSTDIR"
  File /r "${DIST}/opencode-tray/*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut /NoWorkingDir "$SMPROGRAMS\${NAME}.lnk" "$INSTDIR\opencode-trayw.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "${NAME}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\opencode-trayw.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
  ${IfNot} ${Silent}
    SetOutPath "$PROFILE"
    Exec '"$INSTDIR\opencode-trayw.exe"'
  ${EndIf}
SectionEnd

; Settings, history and teams are the user's, and stay.
Section Uninstall
  !insertmacro RemoveProgram
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\${NAME}.lnk"
  DeleteRegValue HKCU "Software\Microsoft\Windows\CurrentVersion\Run" "opencode-tray"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
