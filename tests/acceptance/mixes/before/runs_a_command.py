import subprocess

system_name = subprocess.run(["uname"], capture_output=True, check=True).stdout
