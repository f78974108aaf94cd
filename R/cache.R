# What the package keeps between sessions. All of it lies under tools::R_user_dir(), and is pruned.

days_kept <- c(cores = 30, studies = 365)

cache_folder <- function(kind) {
  file.path(tools::R_user_dir("metabor", "cache"), kind)
}

# Python writes bytecode and kernels beside its code, so it runs a copy and not the library's own.
copied_core <- function(bundled) {
  for (home in c(cache_folder("cores"), file.path(tempdir(), "metabor"))) {
    copy <- file.path(home, core_name)
    if (suppressWarnings(mirror_files(bundled, copy))) {
      Sys.setFileTime(copy, Sys.time())
      return(copy)
    }
  }
  bundled
}

# Whether `to` holds the files of `from`, once those that were missing or damaged are copied.
mirror_files <- function(from, to) {
  files <- core_files(from)
  same <- tools::md5sum(file.path(from, files)) == tools::md5sum(file.path(to, files))
  for (file in files[!same %in% TRUE]) {
    target <- file.path(to, file)
    dir.create(dirname(target), recursive = TRUE, showWarnings = FALSE)
    # Another session may be importing the target.
    draft <- tempfile(".draft", dirname(target))
    copied <- file.copy(file.path(from, file), draft, copy.mode = FALSE) &&
      file.size(draft) == file.size(file.path(from, file))
    if (!(copied && file.rename(draft, target))) {
      unlink(draft)
      return(FALSE)
    }
  }
  TRUE
}

prune_cache <- function() {
  for (kind in names(days_kept)) {
    for (folder in list.dirs(cache_folder(kind), recursive = FALSE)) {
      since <- Sys.time() - as.difftime(days_kept[[kind]], units = "days")
      if (!used_since(folder, since)) unlink(folder, recursive = TRUE, expand = FALSE)
    }
  }
}

used_since <- function(folder, time) {
  last_read <- function() file.info(list.files(folder, recursive = TRUE, full.names = TRUE))$atime
  isTRUE(file.mtime(folder) > time) || any(last_read() > time, na.rm = TRUE)
}
