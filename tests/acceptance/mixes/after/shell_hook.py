import subprocess

subprocess.run("echo finished | tr a-z A-Z", shell=True, capture_output=True)
