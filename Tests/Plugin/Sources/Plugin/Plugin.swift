import CBallast
import Foundation
import Observable

protocol Counting: AnyObject { func add(_ amount: Int) }

final class Total: Counting, Sendable {
  let box = ObservableValue(0)

  func add(_ amount: Int) { box.modify { $0 += amount } }
}

actor Clerk {}

/// Sends 1 to 5, each by another way, so that the client's optimiser sees the inlinable code of each.
@_cdecl("run_plugin")
public func run() {
  ballast().pointee = 1
  let (total, clerk, done) = (Total(), Clerk(), DispatchSemaphore(value: 0))
  let (source, keyed) = (KeyedObservableThreadSafeClass(), KeyedEmitter<String, Int>())
  source.addKeyedObserver(key: "class", total)
  source.withKeyedObservers(key: "class") { (_, observer: any Counting) in observer.add(1) }

  keyed.subscribe(total, key: "owner") { $0.add($1) }
  keyed.events(key: "actor").subscribe(on: clerk) { total.add($1) }
  keyed.events(key: "queue").subscribe(on: DispatchQueue(label: "plugin")) { total.add($0) }.detach()
  let stream = keyed.events(key: "stream").map { $0 + 1 }.values()
  for (key, value) in ["owner": 2, "actor": 3, "queue": 4, "stream": 4] { keyed.send(value, key: key) }
  Task {
    await keyed.finishAndWait()
    for await value in stream { total.add(value) }
    done.signal()
  }
  done.wait()
  let plainly = whereOnMainIsCalled { $0.send(0) }
  let insideSync = whereOnMainIsCalled { emitter in DispatchQueue(label: "lock").sync { emitter.send(0) } }
  print(Backend.default, total.box.map { $0 }.value, plainly, insideSync)
  extendLifetime(clerk)
}

/// The main thread is the main actor's only if it loaded the plug-in. A call must then be made at once.
private func whereOnMainIsCalled(_ send: (Emitter<Int>) -> Void) -> String {
  let (emitter, called, sender) = (Emitter<Int>(), DispatchSemaphore(value: 0), pthread_self())
  let place = ObservableValue("")
  emitter.subscribeOnMain { _ in
    place.value = pthread_self() == sender ? "here" : "elsewhere"
    called.signal()
  }.detach()
  send(emitter)
  return called.wait(timeout: .now() + 60) == .success ? place.value : "never"
}
