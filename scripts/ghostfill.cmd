@echo off
rem Run ghostfill from this checkout, setting it up first if need be.
rem `install` puts the command where editors look, and `uninstall` takes it away.
setlocal
if not defined PYTHON set PYTHON=py
"%PYTHON%" "%~dp0bootstrap.py"
if errorlevel 1 exit /b 1
set "programs=%~dp0..\.venv\Scripts"
if "%~1"=="install" goto manage
if "%~1"=="uninstall" goto manage
"%programs%\ghostfill.exe" %*
exit /b %errorlevel%
:manage
"%programs%\python.exe" "%~dp0install.py" %*
exit /b %errorlevel%
