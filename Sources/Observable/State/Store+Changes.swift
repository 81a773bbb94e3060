/// A change that cannot be delivered at once.
@usableFromInline
struct QueuedChange {
  /// The live leaves that it changes. If there are none, the graph need not hear of it.
  let leaves: [Node]
  /// Gives them their results, under the graph's lock. It must keep their old ones, and not the store.
  let apply: (Graph) -> Void
  /// Calls the store's own subscribers.
  let send: () -> Void

  @usableFromInline
  init(leaves: [Node], apply: @escaping (Graph) -> Void, send: @escaping () -> Void) {
    (self.leaves, self.apply, self.send) = (leaves, apply, send)
  }
}

/// The way of a change: under the store's lock into both queues, then to the store's own subscribers, and then to those of
/// derived values. The store's own queue never merges, so combining two boxes changes nothing for their own subscribers.
extension Store {
  /// For a change that has just been stored. If both queues are idle, it runs from the stack and allocates nothing.
  /// Otherwise `later` is called under both locks, and is to describe the same change.
  @inlinable @inline(__always)
  final func publishAndUnlock(
    by writer: Borrowed<Writer>, hasSubscribers: Bool, apply: (Graph) -> Void, send: () -> Void,
    later: (_ isFollowed: Bool) -> QueuedChange
  ) {
    (version, stamp) = (version &+ 1, Stamp.now)
    let graph = lockGraphIfFollowed()
    let (generation, start, mayRun) = writer.with {
      ($0.generation &+ 1, $0.unsettled.count, $0.batch == nil && $0.modifyDepth == 0)
    }
    guard _fastPath(mayRun && isIdle && generation <= Nesting.limit && graph?.isIdle != false) else {
      return postAndUnlock(later(graph != nil), to: graph, hasSubscribers: hasSubscribers, by: writer)
    }
    if hasSubscribers { (runner, isRunnerOnAChore) = (writer, false) }
    if let graph {
      graph.latest = max(graph.latest, stamp)
      apply(graph)
      lock.unlock()
      writer.with { $0.run(generation: generation) { graph.runOneStep(by: writer) { if hasSubscribers { send() } } } }
    } else {
      lock.unlock()
      if hasSubscribers { writer.with { $0.run(generation: generation, send) } }
    }
    if hasSubscribers {
      lock.lock()
      finishAndUnlock(by: writer)
    }
    writer.with { $0.settle(from: start) }
    extendLifetime(self)  // A handler may release the source.
  }

  @inlinable @inline(__always)
  final func lockGraphIfFollowed() -> Graph? {
    lazyNode.withValue { $0.lockGraph() }
  }

  @usableFromInline
  final func postAndUnlock(
    _ change: QueuedChange, to graph: Graph?, hasSubscribers: Bool, by borrowed: Borrowed<Writer>
  ) {
    let writer = borrowed.with { $0 }
    let (batch, start) = (writer.batch, writer.unsettled.count)
    if let batch, !openBatches.contains(where: { $0 === batch }) {
      openBatches.append(batch)
      batch.stores.append(self)
      post(Job(.plain {}, batch: batch), .chore, by: borrowed)  // It holds back a subscriber that joins meanwhile.
    }
    let graphJob =
      change.leaves.isEmpty ? nil : graph.map { post(change, to: $0, batch: batch, isHeld: hasSubscribers) }
    let maySplit = graph?.looseEnds.isEmpty == false
    graph?.lock.unlock()
    if hasSubscribers { post(Job(.plain(graphJob ?? change.send), batch: batch), .write, by: borrowed) }
    lock.unlock()
    if maySplit { node.lockGraph()?.unlockAndTidy() }
    guard batch == nil else { return }
    if hasSubscribers { writer.settleLater(self, .write) }
    if graphJob != nil { writer.settleLater(graph!, .write) }
    writer.settle(from: start)
    extendLifetime(change)
  }

  /// Returns the job for the store's own queue, until which the graph's is held.
  private func post(_ change: QueuedChange, to graph: Graph, batch: Batch?, isHeld: Bool) -> () -> Void {
    stamp = Stamp.next()
    for leaf in change.leaves { leaf.membership.userCount += 1 }
    let apply: (Graph) -> Void = { [stamp, leaves = change.leaves, apply = change.apply] graph in
      graph.latest = max(graph.latest, stamp)
      apply(graph)
      for leaf in leaves { graph.release(leaf) }
    }
    let job = graph.post(about: node, batch: batch, stamp: stamp, .write, apply)
    job.isHeld = isHeld
    return { [node] in
      let (writer, graph) = (Writer.current, node.lockGraph()!)
      guard graph.runner == nil, graph.backlog!.jobs.first === job else {
        job.holder = writer.with(ObjectIdentifier.init)
        graph.lock.unlock()
        change.send()
        let graph = node.lockGraph()!
        (job.isHeld, job.holder) = (false, nil)
        graph.lock.unlock()
        return writer.with { $0.settleLater(graph, .join) }
      }
      // It is next there too, so the two go together, as they do from the stack.
      graph.backlog!.removeFirst().work = nil
      graph.begin(about: node, batch: batch, apply)
      graph.runOneStep(by: writer, after: change.send)
    }
  }

  // MARK: Ending

  /// Ends the subscriptions, after the changes so far. The state can still be read and written.
  final func finish() {
    lockForReading()
    isFinished = true
    let (graph, node) = (lockGraphIfFollowed(), lazyNode.value)
    let end = QueuedChange(leaves: graph == nil ? [] : [node!], apply: { $0.didEnd(node!) }, send: closeTables)
    postAndUnlock(end, to: graph, hasSubscribers: true, by: Writer.current)
  }

  /// For a subclass's `deinit`.
  final func endDerivedValues() {
    guard let node = lazyNode.value, let graph = node.lockGraph() else { return }
    graph.post(about: node, .chore) { $0.didEnd(node) }
    graph.lock.unlock()
    // It releases handlers, which may hold further stores, and takes much stack to get there.
    var ending = Optional(Finally { graph.settle(.chore) })
    Teardown.release(&ending)
  }

  // MARK: Subscribing

  /// Lets a subscriber hear each change from now on.
  @usableFromInline
  final func join(_ listener: Listener) {
    feed?.keep(for: listener)
    lockForReading()
    if isIdle { listener.hasJoined = true } else { post(joinOf: listener, .chore) {} }
    lock.unlock()
  }

  /// The same, after the present state.
  ///
  /// - Parameters:
  ///   - fallback: Gets the state at once, if there is no registration or the source has finished.
  ///   - read: Runs under the lock.
  ///   - send: Gives the state to the registration, in its turn.
  final func join<State>(
    _ listener: Listener, _ registration: (any Registration)?, fallback: Sink<State>, read: () -> State,
    send: @escaping (any Registration, State) -> Void
  ) {
    feed?.keep(for: listener)
    lockForReading()
    let (state, writer) = (read(), Writer.current)
    defer { extendLifetime((state, listener, self)) }
    guard let registration, !isFinished else {
      lock.unlock()
      let nested = NestedCall()
      fallback.call(state)
      return nested.end()
    }
    let start = writer.with { $0.unsettled.count }
    if isIdle, writer.with({ $0.modifyDepth == 0 }) {
      runAndUnlock(.join) {
        listener.hasJoined = true
        send(registration, state)
      }
    } else {
      post(joinOf: listener, .join) { send(registration, state) }
      lock.unlock()
      writer.with { $0.settleLater(self, .join) }
    }
    writer.with { $0.settle(from: start) }
  }

  // MARK: Subscribers of derived values

  final var derivedSubscribers: [(end: NodeSubscribers, members: [NodeSubscribers.Member])] {
    lazyNode.value?.subscribersAfter ?? []
  }

  /// What to wait for, until they have had the changes so far.
  @Sendable final func latchesOfDerived() -> [Latch] {
    derivedSubscribers.flatMap(\.members).flatMap { $0.subscription.latches(behind: [$0.stage]) }
  }

  final func unsubscribeFromDerived(_ ownerOrToken: AnyObject) {
    lockForReading()  // It stops a call from inside the store's own `modify`.
    lock.unlock()
    lazyNode.value?.unsubscribeAfter(ownerOrToken)
  }
}

/// Makes the writes in `body` one change, for the values that are derived from them.
///
/// ```swift
/// let (password, again) = (ObservableValue("a"), ObservableValue("a"))
/// let token = password.combined(with: again, ==).events.subscribe { print($0) }
/// // Prints "true"
/// withBatchedChanges {
///   password.value = "b"
///   again.value = "b"
/// }
/// // Prints "true"
/// token.cancel()
/// ```
///
/// Each write is stored at once. No handler of those boxes and dictionaries runs until the outermost batch has ended. Their own
/// subscribers then get every change, and each subscriber of a derived value gets one call. Other threads' writes may join
/// that call, but nobody is called with a part of the batch.
///
/// It is no transaction: another thread's read may see a part of it, and a throw undoes nothing.
public func withBatchedChanges<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
  let writer = Writer.current.with { $0 }
  guard writer.batch == nil else { return try body() }
  writer.batch = Batch()
  defer {
    let (batch, start) = (writer.batch.take()!, writer.unsettled.count)
    let stores = exchange(&batch.stores, with: []).map { unsafeDowncast($0, to: Store.self) }
    if !stores.isEmpty { batch.close() }
    for store in stores {
      store.lock.withLock {
        store.openBatches.removeAll { $0 === batch }
        // A leaf that joins a graph later must not seem older than the batch's other writes.
        store.stamp = max(store.stamp, batch.end)
      }
      writer.settleLater(store, .write)
    }
    for graph in stores.compactMap({ $0.lazyNode.value?.graph }) { writer.settleLater(graph, .write) }
    writer.settle(from: start)
  }
  return try body()
}
