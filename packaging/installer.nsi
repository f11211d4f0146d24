; The Windows installer: for one user, with no need for an administrator. build.py gives VERSION, DIST and WORK.
; NSIS's own builds make only 32-bit installers, and a 64-bit Wine runs none.
!ifdef FOR_WINE
  Target amd64-unicode
!else
  Unicode true
!endif
!include LogicLib.nsh

!define NAME "OpenCode Tray"
!define OUR_FILE "_internal\opencode_tray\assets\plugin.js"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\opencode-tray"

Name "${NAME}"
OutFile "${DIST}/opencode-tray-${VERSION}-setup.exe"
Icon "${WORK}/icon.ico"
; Not "Programs\OpenCode Tray", where another program installs. An upgrade goes where the last one went.
InstallDir "$LOCALAPPDATA\Programs\opencode-tray"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" UninstallString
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
  ${If} ${FileExists} "$INSTDIR\${OUR_FILE}"
    !insertmacro WaitUntilClosed "opencode-tray.exe"
    !insertmacro WaitUntilClosed "opencode-trayw.exe"
    RMDir /r "$INSTDIR\_internal"
    Delete "$INSTDIR\opencode-tray.exe"
    Delete "$INSTDIR\opencode-trayw.exe"
    Delete "$INSTDIR\LICENSE"
  ${EndIf}
!macroend

; Another program may use our file names, so a folder that is in use gets one of ours inside it.
Function ChooseAFolderOfOurOwn
  ${DoUntil} ${FileExists} "$INSTDIR\${OUR_FILE}"
    FindFirst $0 $1 "$INSTDIR\*"
    ${DoWhile} $1 != ""
      ${If} $1 != "."
      ${AndIf} $1 != ".."
        ${Break}
      ${EndIf}
      FindNext $0 $1
    ${Loop}
    FindClose $0
    ${IfThen} $1 == "" ${|} ${Break} ${|}
    StrCpy $INSTDIR "$INSTDIR\opencode-tray"
  ${Loop}
FunctionEnd

; Likewise for the Start menu. 0.1.0 recorded no shortcut, and used the plain name.
Function ChooseAShortcut
  ReadRegStr $2 HKCU "${UNINSTALL_KEY}" Shortcut
  ${If} $2 == ""
    ReadRegStr $0 HKCU "${UNINSTALL_KEY}" UninstallString
    StrCpy $2 "$SMPROGRAMS\${NAME}.lnk"
    ${If} $0 == ""
    ${AndIf} ${FileExists} $2
      StrCpy $2 "$SMPROGRAMS\${NAME} (agent monitor).lnk"
    ${EndIf}
  ${EndIf}
FunctionEnd

Section
  Call ChooseAFolderOfOurOwn
  !insertmacro RemoveProgram
  SetOutPath "$INSTDIR"
  File /r "${DIST}\opencode-tray\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  Call ChooseAShortcut
  CreateShortcut /NoWorkingDir $2 "$INSTDIR\opencode-trayw.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" Shortcut $2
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
  ReadRegStr $2 HKCU "${UNINSTALL_KEY}" Shortcut
  ${IfThen} $2 != "" ${|} Delete $2 ${|}
  DeleteRegKey HKCU "Software\Classes\opencode-tray"
  DeleteRegKey HKCU "Software\Classes\AppUserModelId\io.github.opencode-tray"
  DeleteRegValue HKCU "Software\Microsoft\Windows\CurrentVersion\Run" "opencode-tray"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
