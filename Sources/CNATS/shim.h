#ifndef OBSERVABLE_NATS_SHIM_H
#define OBSERVABLE_NATS_SHIM_H

#if __has_include(<nats/nats.h>)
#include <nats/nats.h>
#else
#error "ObservableNATS needs the NATS C client: install libnats-dev, or turn off the NATS trait."
#endif

#endif
