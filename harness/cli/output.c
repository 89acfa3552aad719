/* Atomic file replacement: writes a temporary file, and renames it over the target. */
#include "harness/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define REMEDY "remove the file first, or write to another path"

constexpr int MAX_LINKS = 40;
constexpr size_t SHORT_PATH_BYTES = 32;

struct tenon_output {
    const char *name; /* for messages */
    int descriptor;
    int error_number; /* the first errno */
    pthread_mutex_t lock;
    char target[PATH_MAX];    /* empty if written directly */
    char temporary[PATH_MAX]; /* the storage of `temporary_path` */
};

/* The open output's temporary file, while it has a name. */
static const char *volatile temporary_path;

static void remove_temporary_file(void) {
    if (temporary_path) unlink(temporary_path);
    temporary_path = nullptr;
}

static void handle_fatal_signal(int signal_number) {
    remove_temporary_file();
    (void)signal(signal_number, SIG_DFL);
    (void)raise(signal_number);
}

static void register_cleanup(const char *path) {
    temporary_path = path;
    (void)atexit(remove_temporary_file);
    static const int fatal_signals[] = {SIGABRT, SIGALRM, SIGBUS,  SIGHUP,  SIGINT,  SIGPIPE,
                                        SIGQUIT, SIGSEGV, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
    for (size_t i = 0; i < sizeof fatal_signals / sizeof *fatal_signals; i++) {
        struct sigaction action;
        sigaction(fatal_signals[i], nullptr, &action);
        if (action.sa_handler == SIG_IGN) continue; /* as under nohup */
        action = (struct sigaction){.sa_handler = handle_fatal_signal};
        sigaction(fatal_signals[i], &action, nullptr);
    }
}

/* Replaces the last component of `path` with `name`, or the whole path if `name` is absolute. */
static bool replace_basename(char path[PATH_MAX], const char *name) {
    const char *slash = strrchr(path, '/');
    const size_t prefix_length = slash && *name != '/' ? (size_t)(slash + 1 - path) : 0;
    if ((size_t)snprintf(path + prefix_length, PATH_MAX - prefix_length, "%s", name) <
        PATH_MAX - prefix_length)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

/* Unlike realpath, this follows a link to a file that does not exist yet. */
static bool find_target(tenon_output *self, const char *path) {
    if (!replace_basename(self->target, path)) return false;
    for (int link_count = 0; link_count < MAX_LINKS; link_count++) {
        char link[PATH_MAX] = "";
        if (readlink(self->target, link, sizeof link - 1) < 0) return true;
        if (!replace_basename(self->target, link)) return false;
    }
    errno = ELOOP;
    return false;
}

static bool choose_temporary_name(tenon_output *self) {
    char name[SHORT_PATH_BYTES];
    (void)snprintf(name, sizeof name, ".tenon-%08x%08x", arc4random(), arc4random());
    memcpy(self->temporary, self->target, sizeof self->temporary);
    if (!replace_basename(self->temporary, name)) return false;
    register_cleanup(self->temporary);
    return true;
}

/* An unnamed file is deleted even if the process is killed. Linking it later requires /proc. */
static int open_unnamed(const tenon_output *self, mode_t mode) {
    char directory[PATH_MAX];
    memcpy(directory, self->target, sizeof directory);
    if (!replace_basename(directory, ".") || access("/proc/self/fd", X_OK) != 0) return -1;
    return open(directory, O_TMPFILE | O_WRONLY, mode);
}

static bool link_unnamed(tenon_output *self) {
    char source[SHORT_PATH_BYTES];
    (void)snprintf(source, sizeof source, "/proc/self/fd/%d", self->descriptor);
    /* linkat cannot replace the target, so rename does that afterwards. */
    return choose_temporary_name(self) &&
           linkat(AT_FDCWD, source, AT_FDCWD, self->temporary, AT_SYMLINK_FOLLOW) == 0;
}

static bool open_temporary(tenon_output *self, const char *path, bool is_replacement) {
    if ((is_replacement && access(path, W_OK) != 0) || !find_target(self, path)) return false;
    /* A new file gets the umask or the default ACL. A replacement starts private. */
    const mode_t mode = is_replacement ? S_IRUSR | S_IWUSR : DEFFILEMODE;
    self->descriptor = open_unnamed(self, mode);
    /* Some file systems, such as NFS, have no unnamed files. */
    if (self->descriptor < 0 && choose_temporary_name(self))
        self->descriptor = open(self->temporary, O_CREAT | O_EXCL | O_WRONLY, mode);
    return self->descriptor >= 0;
}

static bool report_copy_error(const char *path, const char *property, tenon_error *error) {
    return tenon_error_set(error, "cannot replace %s and preserve its %s: %s; " REMEDY, path,
                           property, strerror(errno));
}

/* These attributes describe the old content, so writing in place would also invalidate them. */
static bool depends_on_content(const char *name) {
    return strcmp(name, "security.capability") == 0 || strcmp(name, "security.ima") == 0 ||
           strcmp(name, "security.evm") == 0;
}

static bool copy_attribute(const char *path, const char *name, int descriptor) {
    char value[XATTR_SIZE_MAX], current[XATTR_SIZE_MAX];
    const ssize_t size = getxattr(path, name, value, sizeof value);
    if (size < 0) return false;
    /* Setting a security label can be forbidden even if it does not change. */
    const bool is_equal = fgetxattr(descriptor, name, current, sizeof current) == size &&
                          memcmp(value, current, (size_t)size) == 0;
    return is_equal || fsetxattr(descriptor, name, value, (size_t)size, 0) == 0;
}

static bool copy_attributes(const char *path, int descriptor, tenon_error *error) {
    /* The new file may have inherited the directory's default ACL. */
    if (fremovexattr(descriptor, "system.posix_acl_access") != 0 && errno != ENODATA &&
        errno != ENOTSUP)
        return report_copy_error(path, "ACL", error);
    char names[XATTR_LIST_MAX];
    const ssize_t size = listxattr(path, names, sizeof names);
    if (size < 0) return errno == ENOTSUP || report_copy_error(path, "extended attributes", error);
    for (const char *name = names; name < names + size; name += strlen(name) + 1)
        if (!depends_on_content(name) && !copy_attribute(path, name, descriptor))
            return report_copy_error(path, name, error);
    return true;
}

/* Copies the owner, group, ACL, other extended attributes and mode of `path`, whose status is
 * `source`, to `descriptor`, which must have mode 0600. No step grants access that `path` denies.
 * Fails if any of them cannot be copied, or if `path` has other hard links. */
static bool copy_metadata(const char *path, const struct stat *source, int descriptor,
                          tenon_error *error) {
    if (source->st_nlink > 1)
        return tenon_error_set(error,
                               "cannot replace %s: it has %zu hard links, and the others would "
                               "keep the old content; " REMEDY,
                               path, (size_t)source->st_nlink);
    /* Some file systems fix the owner and mode, and reject every call that sets them. */
    struct stat created;
    if (fstat(descriptor, &created) != 0) return report_copy_error(path, "metadata", error);
    if ((created.st_uid != source->st_uid || created.st_gid != source->st_gid) &&
        fchown(descriptor, source->st_uid, source->st_gid) != 0)
        return report_copy_error(path, "owner and group", error);
    if (!copy_attributes(path, descriptor, error)) return false;
    const mode_t mode = source->st_mode & ACCESSPERMS;
    return (created.st_mode & ACCESSPERMS) == mode || fchmod(descriptor, mode) == 0 ||
           report_copy_error(path, "mode", error);
}

static bool is_standard_output(const struct stat *file) {
    struct stat standard_output;
    return fstat(STDOUT_FILENO, &standard_output) == 0 && standard_output.st_dev == file->st_dev &&
           standard_output.st_ino == file->st_ino;
}

/* Sets `file` to the status of `path` if that exists. */
static bool open_descriptor(tenon_output *self, const char *path, struct stat *file) {
    if (path && stat(path, file) != 0) return errno == ENOENT && open_temporary(self, path, false);
    if (!path || is_standard_output(file))
        self->descriptor = dup(STDOUT_FILENO);
    else if (S_ISREG(file->st_mode))
        return open_temporary(self, path, true);
    else
        self->descriptor = open(path, O_WRONLY);
    return self->descriptor >= 0;
}

static void report_write_error(const tenon_output *self, int error_number, tenon_error *error) {
    tenon_error_set(error, "cannot write %s: %s", self->name, strerror(error_number));
}

tenon_output *tenon_output_open(const char *path, tenon_error *error) {
    if (path && strcmp(path, "-") == 0) path = nullptr;
    tenon_output *self = calloc(1, sizeof *self);
    if (!self) {
        tenon_error_set(error, "out of memory");
        return nullptr;
    }
    self->name = path ? path : "standard output";
    (void)signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is a failed write */
    struct stat existing = {};
    if (!open_descriptor(self, path, &existing)) {
        report_write_error(self, errno, error);
        temporary_path = nullptr;
        free(self);
        return nullptr;
    }
    pthread_mutex_init(&self->lock, nullptr);
    const bool is_replacement = *self->target && S_ISREG(existing.st_mode);
    if (!is_replacement || copy_metadata(path, &existing, self->descriptor, error)) return self;
    tenon_output_close(self, false, error);
    return nullptr;
}

bool tenon_output_write(tenon_output *output, const char *bytes, size_t size) {
    pthread_mutex_lock(&output->lock);
    for (size_t offset = 0; offset < size && !output->error_number;) {
        const ssize_t written = write(output->descriptor, bytes + offset, size - offset);
        if (written >= 0)
            offset += (size_t)written;
        else if (errno != EINTR)
            output->error_number = errno;
    }
    const bool succeeded = !output->error_number;
    pthread_mutex_unlock(&output->lock);
    return succeeded;
}

bool tenon_output_close(tenon_output *output, bool is_complete, tenon_error *error) {
    int error_number = output->error_number;
    const bool is_unnamed = *output->target && !temporary_path;
    if (is_unnamed && is_complete && !error_number && !link_unnamed(output)) error_number = errno;
    if (close(output->descriptor) != 0 && is_complete && !error_number) error_number = errno;
    if (temporary_path && is_complete && !error_number &&
        rename(output->temporary, output->target) != 0)
        error_number = errno;
    if (!is_complete || error_number) remove_temporary_file();
    temporary_path = nullptr;
    if (error_number) report_write_error(output, error_number, error);
    pthread_mutex_destroy(&output->lock);
    free(output);
    return is_complete && !error_number;
}
