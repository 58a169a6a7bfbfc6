# `make demo` and `make test` set up .venv, at the versions in constraints.txt, and then run.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# A sourced ROS 2 brings its own rclpy, and needs the system's Python libraries.
ifdef ROS_DISTRO
FLAVOUR := $(ROS_DISTRO)
VENV_OPTIONS := --system-site-packages
else
FLAVOUR := wheels
ROS_EXTRA := ,ros
endif

.PHONY: demo test opengl

demo: opengl $(VENV)/$(if $(findstring --simulator,$(ARGS)),simulators,demo).installed
	@$(BIN)/compgen-ros demo $(ARGS)

test: opengl $(VENV)/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

$(VENV)/test.installed: COVERS := $(VENV)/demo.installed $(VENV)/simulators.installed
$(VENV)/demo.installed: EXTRAS := sim
$(VENV)/simulators.installed: EXTRAS := sim,coppeliasim
$(VENV)/test.installed: EXTRAS := sim,coppeliasim,train,test
$(VENV)/%.installed: setup.py constraints.txt $(VENV)/$(FLAVOUR).made
	@echo 'Installing compgen_ros[$(EXTRAS)$(ROS_EXTRA)] into $(VENV)' >&2
	@$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[$(EXTRAS)$(ROS_EXTRA)]' >&2
	@touch $@ $(COVERS)

$(VENV)/$(FLAVOUR).made:
	@if ls $(VENV)/*.made >/dev/null 2>&1; then \
		echo '$(VENV) was made for another ROS 2. Delete it, or add VENV=.venv-$(FLAVOUR)' >&2; exit 2; fi
	@$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV) >&2
	@touch $(VENV)/COLCON_IGNORE $@

opengl:
	@PYTHON=$(PYTHON) sh scripts/install-opengl.sh >&2
