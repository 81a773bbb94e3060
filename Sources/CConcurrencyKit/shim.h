#ifndef OBSERVABLE_CONCURRENCY_KIT_SHIM_H
#define OBSERVABLE_CONCURRENCY_KIT_SHIM_H

#if __has_include(<ck_epoch.h>) && __has_include(<ck_ht.h>)
#include <ck_epoch.h>
#include <ck_ht.h>
#else
#error                                                                                                       \
    "Observable needs Concurrency Kit: install libck-dev, or turn off the ConcurrencyKit trait (traits: [])."
#endif

#endif
