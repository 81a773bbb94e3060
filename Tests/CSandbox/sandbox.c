#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "sandbox.h"

#include <pthread.h>
#include <signal.h>

void sandbox_unblock_signals(void) {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, NULL);
}

void sandbox_run_on_plain_thread(long bytes, void *argument, void *(*function)(void *)) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (size_t)bytes);
  if (pthread_create(&thread, &attributes, function, argument) == 0)
    pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
}

bool sandbox_is_sanitized(void) {
  return __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
}

#ifdef __linux__
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool intercept(unsigned call, unsigned action) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

static bool refuse(unsigned call) {
  return intercept(call, SECCOMP_RET_ERRNO | EPERM);
}

#ifdef __x86_64__
static volatile sig_atomic_t membarrier_calls;

static void answer_membarrier(int signal, siginfo_t *info, void *context) {
  (void)signal;
  (void)info;
  enum { rax = 13 };
  ((ucontext_t *)context)->uc_mcontext.gregs[rax] = ++membarrier_calls <= 3 ? -ENOMEM : 0;
}

const volatile int *sandbox_starve_membarrier(void) {
  struct sigaction action = {.sa_sigaction = answer_membarrier, .sa_flags = SA_SIGINFO};
  return sigaction(SIGSYS, &action, NULL) == 0 && intercept(SYS_membarrier, SECCOMP_RET_TRAP)
             ? &membarrier_calls
             : NULL;
}
#endif

bool sandbox_refuse_membarrier(void) {
  return refuse(SYS_membarrier);
}

void sandbox_exec_without_getrandom(const char *program, const char *argument) {
  if (refuse(SYS_getrandom))
    execl(program, program, argument, NULL);
}

// Before the library has started, so that the whole suite can run without it.
__attribute__((constructor)) static void refuse_membarrier_if_asked(void) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far.
  if (getenv("OBSERVABLE_WITHOUT_MEMBARRIER") != NULL && !sandbox_refuse_membarrier())
    abort();
}

bool sandbox_limit_memory(long bytes) {
  char line[128];
  FILE *statm = fopen("/proc/self/statm", "r");
  if (statm == NULL)
    return false;
  bool has_line = fgets(line, sizeof line, statm) != NULL;
  (void)fclose(statm);
  if (!has_line)
    return false;
  rlim_t limit = (rlim_t)(strtol(line, NULL, 10) * sysconf(_SC_PAGESIZE) + bytes);
  return setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0;
}

#else

bool sandbox_refuse_membarrier(void) {
  return false;
}

bool sandbox_limit_memory(long bytes) {
  (void)bytes;
  return false;
}

#endif
