/// The scenarios that a shape describes in full: the built-in ones, and the user's own.
extension Scenario {
  enum Source { case `class`, emitter }

  init(_ name: String, _ source: Source, _ shape: Shape, isQuick: Bool = false) {
    // Each case names a type, so that every contender is specialised for its key, as it would be in a client.
    switch shape.keyKind {
    case .int: self.init(name, source, shape, "Int", keys: { $0.ints })
    case .string: self.init(name, source, shape, "String", keys: { $0.strings })
    case .longString: self.init(name, source, shape, "30-character String", keys: { $0.longStrings })
    case .uuid: self.init(name, source, shape, "UUID", keys: { $0.uuids })
    case .enum: self.init(name, source, shape, "enum", keys: { $0.topics })
    }
    self.isQuick = isQuick
  }

  private init(_ name: String, _ source: Source, _ shape: Shape, _ type: String, keys: @escaping (Shape) -> some Keys) {
    let library: Library
    var baselines: [Contender: Baseline] = [:]
    switch (source, shape.destination) {
    case (.class, _):
      library = { Notifying.weakObservers($0, $1, $2, keys: keys($1)) }
      baselines[.lock] = { HandWrittenLock.weakObservers($0, $1, keys: keys($0)) }
    case (.emitter, .immediate):
      library = { Notifying.closures($0, $1, $2, keys: keys($1)) }
      baselines[.lock] = { HandWrittenLock.closures($0, HandWrittenLock.subscribers(of: $1), keys: keys($0)) }
    case (.emitter, let destination):
      library = { Mailboxes.library($0, $1, $2, keys: keys($1)) }
      baselines[destination.isAsync ? .asyncStream : .lock] = { HandWrittenDelivery.workload($0, $1, keys: keys($0)) }
    }
    if shape.destination == .immediate, !shape.hasChurn {
      baselines[.bareLoop] = Alternatives.bareLoop
      // NotificationCenter has only names for keys, and is too slow to set up with very many observers.
      if shape.keys == nil || shape.keyKind == .string, shape.registrations <= 10_000 {
        baselines[.notificationCenter] = Alternatives.notificationCenter
      }
    }
    self.init(
      name: name, summary: Self.summary(source, shape, type), shape: shape,
      load: shape.destination == .immediate ? nil : .flooded, library: library, baselines: baselines)
  }

  private static func summary(_ source: Source, _ shape: Shape, _ type: String) -> String {
    let call = source == .emitter ? "send" : shape.keys == nil ? "withObservers" : "withKeyedObservers"
    let (observer, place) =
      switch shape.destination {
      case .immediate: (source == .emitter ? "closure" : "weak observer", "")
      case .stream: ("stream", "")
      case .actor: ("actor", "")
      case .queue: ("closure", " with mailboxes on a serial queue")
      case .mainMailbox: ("closure", " with mailboxes on the main actor")
      case .mainCalls: ("closure", " of subscribeOnMain")
      }
    return [
      "\(call) to \(Size.text(shape.observers)) \(observer)\(shape.observers == 1 ? "" : "s")\(place)",
      shape.keys.map { " under 1 of \(Size.text($0)) \(type) keys" } ?? "",
      shape.hasSideTables && source == .class ? " to which something else has a weak reference" : "",
      shape.threads == 1 ? "" : ", from \(shape.threads) threads",
      shape.destination == .immediate ? "" : ", until it has arrived",
      shape.hasChurn ? ", while another thread adds and removes" : "",
      shape.idleThreads == 0 ? "" : ", beside \(shape.idleThreads) idle threads",
    ].joined()
  }
}
