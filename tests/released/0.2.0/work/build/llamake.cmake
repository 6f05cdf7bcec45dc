set(LLAMAKE_COMMAND "/home/user/llamake/.venv/bin/python" "-P" "-m" "llamake")
