# The least that lets a token submit, list, read and purge jobs, and exec into raw_exec tasks.
namespace "default" {
  capabilities = ["list-jobs", "read-job", "submit-job", "alloc-exec", "alloc-node-exec"]
}
