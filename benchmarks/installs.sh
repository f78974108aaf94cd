#!/usr/bin/env bash
# Installs the last commit in four ways, outside the checkout, and runs the main job in each.
# Usage: ./run exec benchmarks/installs.sh    (PYTHON names another Python for the wheel)
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
cd "$work"
git clone --quiet --config core.symlinks=false "$root" clone
python -c 'import metabo_r
data = metabo_r.simulate_dataset(features=50, effect=2, seed=1)
data.x.assign(group=data.y).to_csv("study.csv", index_label="sample")'

python_job='import metabo_r as m
data = m.read_dataset("study.csv", target="group")
b = m.benchmark_models(data, trials=3, permutations=99, seed=1)
f = m.forest_significance(data, trees=200, permutations=99, seed=1)
m.write_report(f, "report.html")
print(f"{b.multivariate_score:.4f} | {f.margin:.4f}")'
r_job='library(metabor)
data <- read_dataset("study.csv", target = "group")
b <- benchmark_models(data, trials = 3, permutations = 99, seed = 1)
f <- forest_significance(data, trees = 200, permutations = 99, seed = 1)
write_report(f, "report.html")
stopifnot(startsWith(reticulate::import("metabo_r")$`__file__`, Sys.getenv("R_USER_CACHE_DIR")))
cat(sprintf("%.4f | %.4f", b$multivariate_score, f$margin))'

wheel() {
  python -m pip wheel --quiet --no-deps ./clone
  "${PYTHON:-python}" -m venv from_wheel
  from_wheel/bin/pip install --quiet metabo_r-*.whl
  PATH=$work/from_wheel/bin metabo-r analyze --help >/dev/null
  PATH=$work/from_wheel/bin python -c "$python_job"
}

pip_from_git() {
  python -m venv from_git
  from_git/bin/pip install --quiet "git+file://$work/clone"
  from_git/bin/python -c "$python_job"
}

# Its Python has the libraries but not metabo_r, and its library is read-only.
r_tarball() {
  from_git/bin/pip uninstall --quiet --yes metabo_r
  mkdir from_tarball
  { R CMD build --no-build-vignettes clone && R CMD INSTALL -l from_tarball metabor_*.tar.gz; } >&2
  chmod -R a-w from_tarball
  METABO_R_CORE='' RETICULATE_PYTHON=$work/from_git/bin/python R_LIBS=$work/from_tarball \
    R_USER_CACHE_DIR=$work/cache Rscript -e "$r_job"
  echo "Kernels in the user's cache: $(find cache -name '*.kernel' | wc -l)" >&2
}

# No Python is configured, so reticulate provisions one.
r_from_git() {
  from_git/bin/pip install --quiet uv
  mkdir from_remotes
  export R_LIBS=$work/from_remotes R_USER_CACHE_DIR=$work/cache RETICULATE_UV=$work/from_git/bin/uv
  unset METABO_R_CORE RETICULATE_PYTHON
  Rscript -e 'remotes::install_git("clone", git = "external", dependencies = FALSE, repos = NULL)' >&2
  UV_CACHE_DIR=$work/cache/uv Rscript -e "$r_job"
}

echo "| install | best model | forest margin | seconds |"
echo "| --- | --- | --- | --- |"
for way in wheel pip_from_git r_tarball r_from_git; do
  SECONDS=0
  found=$(set -e; "$way")
  echo "| ${way//_/ } | $found | $SECONDS |"
done
