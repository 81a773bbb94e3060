// Loads a plug-in, on a thread that then ends if there is a second argument, and runs it on the main thread.
// It is in C so that Dispatch and Foundation are loaded with the plug-in, and not before.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static void *load(void *path) {
  void *plugin = dlopen(path, RTLD_NOW);
  void *entry = plugin == NULL ? NULL : dlsym(plugin, "run_plugin");
  if (entry == NULL)
    (void)fprintf(stderr, "%s\n", dlerror()); // NOLINT(concurrency-mt-unsafe): the other thread only waits.
  return entry;
}

int main(int count, char **arguments) {
  void *entry = NULL;
  pthread_t loader;
  if (count == 2)
    entry = load(arguments[1]);
  else if (count == 3 && pthread_create(&loader, NULL, load, arguments[1]) == 0)
    pthread_join(loader, &entry);
  if (entry == NULL)
    return 1;
  ((void (*)(void))entry)();
}
