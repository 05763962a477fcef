"""Explicit state graphs: every state, and every step between them."""

import networkx as nx


def explore(starts, steps):
    """`steps` yields (label, next state). The result has a set of labels on each edge."""
    graph = nx.DiGraph()
    graph.add_nodes_from(starts)
    pending = list(graph)
    for state in pending:
        for label, following in steps(state):
            if following not in graph:
                pending.append(following)
            if not graph.has_edge(state, following):
                graph.add_edge(state, following, labels=set())
            graph[state][following]["labels"].add(label)
    return graph


def reached_from(graph, sources):
    reached = set(sources)
    pending = list(reached)
    for node in pending:
        pending += set(graph[node]) - reached
        reached.update(graph[node])
    return graph.subgraph(reached).copy()


def labels_in(graph):
    return set().union(*(labels for _, _, labels in graph.edges(data="labels")))


def components(graph):
    return [graph.subgraph(members) for members in nx.strongly_connected_components(graph)]
