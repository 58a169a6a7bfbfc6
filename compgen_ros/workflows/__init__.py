"""Each job as a plain function, which the command, the pages and `compgen_ros.api` all call."""
