; The Windows installer, which installs for one user and needs no administrator rights.
;
; installer.py defines VERSION, OUTPUT, ICON and CONTENTS. The last is a generated file with the
; macros ForEachFile and ForEachFolder, which list the bundle. Files are only ever removed by name,
; so a user's own files survive even inside the program's folder.

; NSIS for Windows has only 32-bit stubs, and Debian's Wine runs only 64-bit ones.
!if /FileExists "${NSISDIR}\Stubs\zlib-amd64-unicode"
    Target amd64-unicode
!else
    Target x86-unicode
!endif

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include WordFunc.nsh
!include x64.nsh
!include "${CONTENTS}"

!define NAME "BSS GUI"
!define PROGRAM "$INSTDIR\bss-gui.exe"
!define UNINSTALLER "uninstall-bss-gui.exe"
!define SHORTCUT "$SMPROGRAMS\${NAME}.lnk"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\bss-gui"
!define SUFFIX_KEY "Software\Classes\.bssproj"
!define FILE_TYPE "BSSGUI.Project"
!define FILE_TYPE_KEY "Software\Classes\${FILE_TYPE}"

; The exit statuses that docs/install.md lists. NSIS itself uses 1 and 2.
!define CANNOT_WRITE 2
!define STILL_RUNNING 3
!define FILE_EXISTS 4
!define UNSUPPORTED_SYSTEM 5

Name "${NAME} ${VERSION}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\${NAME}"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation
RequestExecutionLevel user
ManifestDPIAware true
AllowSkipFiles off
BrandingText " "

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "${NAME} will be removed. Your own files and settings are kept."
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Fail status message
    MessageBox MB_OK|MB_ICONSTOP "${message}" /SD IDOK
    SetErrorLevel ${status}
    Quit
!macroend

; Windows does not allow a running program's file to be opened for writing.
!macro WaitUntilClosed program
    ${DoWhile} ${FileExists} "${program}"
        ClearErrors
        FileOpen $0 "${program}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION \
            "${program} is running, or you may not change it. Close ${NAME}, and then retry." \
            /SD IDCANCEL IDCANCEL`
            SetErrorLevel ${STILL_RUNNING}
            Quit
        ${EndIf}
    ${Loop}
!macroend

!macro WaitUntilUnused folder
    !insertmacro WaitUntilClosed "${folder}\bss-gui.exe"
    !insertmacro WaitUntilClosed "${folder}\bss.exe"
!macroend

; Only an installed version's own uninstaller knows which files belong to that version.
!macro RemoveInstalledVersion folder
    ${If} ${FileExists} "${folder}\${UNINSTALLER}"
        DetailPrint "Removing the version that is installed in ${folder}"
        ; With _?= the uninstaller runs in place, so it can be waited for but cannot delete itself.
        ClearErrors
        ExecWait '"${folder}\${UNINSTALLER}" /S _?=${folder}' $0
        ${If} ${Errors}
        ${OrIf} $0 != 0
            !insertmacro Fail ${CANNOT_WRITE} \
                "The version in ${folder} could not be removed. Uninstall it, and then try again."
        ${EndIf}
        Delete "${folder}\${UNINSTALLER}"
        RMDir "${folder}"
    ${EndIf}
!macroend

!macro NoteIfExists source folder file
    ${If} ${FileExists} "$INSTDIR${file}"
        StrCpy $0 "$INSTDIR${file}"
    ${EndIf}
!macroend

!macro InstallFile source folder file
    SetOutPath "$INSTDIR${folder}"
    File "${source}"
!macroend

!macro DeleteFile source folder file
    Delete "$INSTDIR${file}"
!macroend

!macro DeleteFolderIfEmpty folder
    RMDir "$INSTDIR${folder}"
!macroend

!macro RefreshFileTypes
    System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)" ; SHCNE_ASSOCCHANGED
!macroend

Function .onInit
    ${IfNot} ${AtLeastWin10}
    ${OrIfNot} ${RunningX64}
        !insertmacro Fail ${UNSUPPORTED_SYSTEM} "${NAME} needs 64-bit Windows 10 or newer."
    ${EndIf}

    ; NSIS ignores a /D option that names an impossible folder, and would install elsewhere.
    System::Call "kernel32::GetCommandLine() t .r0"
    ClearErrors
    ${WordFind} $0 " /D=" "E+1}" $0
    ${IfNot} ${Errors}
        StrLen $1 $INSTDIR
        StrCpy $1 $0 $1 ; This drops any final backslash, as $INSTDIR does.
        ${If} $1 != $INSTDIR
            !insertmacro Fail ${CANNOT_WRITE} "The folder $0 cannot be created. Choose another."
        ${EndIf}
    ${EndIf}
FunctionEnd

Section Install
    Var /GLOBAL PreviousFolder
    ReadRegStr $PreviousFolder HKCU "${UNINSTALL_KEY}" InstallLocation
    ${If} $PreviousFolder == ""
        StrCpy $PreviousFolder $INSTDIR
    ${EndIf}
    !insertmacro WaitUntilUnused $INSTDIR
    !insertmacro WaitUntilUnused $PreviousFolder
    !insertmacro RemoveInstalledVersion $INSTDIR

    ; Any file that is left is the user's, and must not be replaced.
    StrCpy $0 ""
    !insertmacro ForEachFile NoteIfExists
    ${If} $0 != ""
        !insertmacro Fail ${FILE_EXISTS} "Installing would replace $0. Choose another folder."
    ${EndIf}

    ; The uninstaller is written first, so that an interrupted installation can be removed.
    ClearErrors
    CreateDirectory $INSTDIR
    WriteUninstaller "$INSTDIR\${UNINSTALLER}"
    ${If} ${Errors}
        !insertmacro Fail ${CANNOT_WRITE} "You cannot write to $INSTDIR. Choose another folder."
    ${EndIf}
    ; The registry may name this same folder in another spelling, so a program file is the sign that
    ; an installation remains there.
    ${If} ${FileExists} "$PreviousFolder\bss-gui.exe"
        !insertmacro RemoveInstalledVersion $PreviousFolder
    ${EndIf}

    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "${NAME}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "${PROGRAM}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation $INSTDIR
    WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\${UNINSTALLER}"'
    WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\${UNINSTALLER}" /S'
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
    SectionGetSize 0 $0
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" EstimatedSize $0

    !insertmacro ForEachFile InstallFile

    SetOutPath $PROFILE ; This becomes the shortcut's working folder.
    CreateShortcut "${SHORTCUT}" "${PROGRAM}"
    WriteRegStr HKCU "${SUFFIX_KEY}" "" "${FILE_TYPE}"
    WriteRegStr HKCU "${FILE_TYPE_KEY}" "" "${NAME} project"
    WriteRegStr HKCU "${FILE_TYPE_KEY}\DefaultIcon" "" "${PROGRAM},0"
    WriteRegStr HKCU "${FILE_TYPE_KEY}\shell\open\command" "" '"${PROGRAM}" "%1"'
    !insertmacro RefreshFileTypes
SectionEnd

Section Uninstall
    !insertmacro WaitUntilUnused $INSTDIR
    ClearErrors
    !insertmacro ForEachFile DeleteFile
    ${If} ${Errors}
        !insertmacro Fail ${CANNOT_WRITE} \
            "Some files in $INSTDIR are in use. Close the programs that use them, and try again."
    ${EndIf}
    !insertmacro ForEachFolder DeleteFolderIfEmpty

    ; The folder may be a copy, while the Start menu and the registry refer to the original.
    ReadRegStr $0 HKCU "${UNINSTALL_KEY}" InstallLocation
    ${IfNot} ${FileExists} "$0\bss-gui.exe"
        Delete "${SHORTCUT}"
        ReadRegStr $0 HKCU "${SUFFIX_KEY}" ""
        ${If} $0 == "${FILE_TYPE}"
            DeleteRegKey HKCU "${SUFFIX_KEY}"
        ${EndIf}
        DeleteRegKey HKCU "${FILE_TYPE_KEY}"
        DeleteRegKey HKCU "${UNINSTALL_KEY}"
        !insertmacro RefreshFileTypes
    ${EndIf}

    Delete "$INSTDIR\${UNINSTALLER}"
    RMDir $INSTDIR
SectionEnd
