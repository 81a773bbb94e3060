#if canImport(Combine)
  import Combine

  extension ObservableClass: ObservableObject {}
  extension ObservableThreadSafeClass: ObservableObject {}
  extension ObservableThread: ObservableObject {}
#endif
